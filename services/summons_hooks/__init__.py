"""Webhook ingest and schedules: both end as a message for the router."""
