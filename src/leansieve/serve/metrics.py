"""The server's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"leansieve_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Prediction requests, by HTTP status", "status")
        self.texts = counter("texts", "Texts scored")
        self.tokens = counter("tokens", "Tokens in the texts scored")
        self.batches = counter("batches", "Forward passes")
        self.failed_batches = counter("failed_batches", "Forward passes that failed")
        self.abandoned = counter("abandoned_texts", "Texts dropped because their client had left")
        self.queued = Gauge("leansieve_queued_texts", "Texts not yet answered", registry=registry)
        self.seconds = Histogram(
            "leansieve_request_seconds",
            "Time to answer a prediction request",
            buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
            registry=registry,
        )
