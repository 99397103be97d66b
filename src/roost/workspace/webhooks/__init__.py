"""Webhooks in the Standard Webhooks format. `store/outbox.py` queues their deliveries."""
