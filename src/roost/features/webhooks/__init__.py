"""Webhooks in the Standard Webhooks format. `outbox` queues deliveries, and `delivery` sends them."""
