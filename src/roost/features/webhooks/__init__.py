"""Webhooks in the Standard Webhooks format. `features/webhooks/outbox.py` queues their deliveries."""
