"""Streams of records that can be read from a position: Redis Streams and Kafka."""
