"""What Prometheus can scrape. No label takes its value from a request, so the series are few."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.reviews = Counter(
            "scalegate_reviews", "Requests that were judged.", ["mode", "outcome"], registry=registry
        )
        self.findings = Counter(
            "scalegate_findings", "Findings in those requests.", ["severity", "reason"], registry=registry
        )
        self.responses = Counter(
            "scalegate_responses", "Answers to /validate, by HTTP status.", ["code"], registry=registry
        )
        self.seconds = Histogram(
            "scalegate_review_seconds", "Time from a whole body to its answer.", buckets=_SECONDS, registry=registry
        )
        self.cache_objects = Gauge("scalegate_cache_objects", "Cached objects.", ["kind"], registry=registry)
        self.cache_connected = Gauge(
            "scalegate_cache_connected", "0 while a kind's cache may be out of date.", ["kind"], registry=registry
        )
        self.reloads = Counter(
            "scalegate_reloads", "Attempts to load changed files.", ["files", "result"], registry=registry
        )
        self.reload_failed = Gauge(
            "scalegate_reload_failed",
            "1 while the last good files serve for broken ones.",
            ["files"],
            registry=registry,
        )
