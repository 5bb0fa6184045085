"""Prometheus metrics."""

import os
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from voxseek.results import SearchResult, Status

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Histogram(
            "voxseek_request_seconds",
            "Time to answer.",
            ["route", "status"],
            registry=self._registry,
            buckets=_BUCKETS,
        )
        self._phases = Histogram(
            "voxseek_search_seconds",
            "Time in each phase of a search.",
            ["phase"],
            registry=self._registry,
            buckets=_BUCKETS,
        )
        if SHARED_FOLDER in os.environ:  # Several API processes: report their sum.
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def observe(self, search: SearchResult) -> None:
        for phase, milliseconds in (search.phases_ms | {"total": search.took_ms}).items():
            self._phases.labels(phase).observe(milliseconds / 1000)

    def text(self, status: Status) -> bytes:
        return generate_latest(self._registry) + generate_latest(_ArchiveFigures(status))


class _ArchiveFigures(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        depth = GaugeMetricFamily("voxseek_queue_depth", "Jobs that wait or run.", labels=["kind"])
        for kind in ("indexing", "neural", "watch"):
            depth.add_metric([kind], getattr(status.queue, kind))
        recordings = GaugeMetricFamily("voxseek_recordings", "Recordings in the archive.", labels=["status"])
        for name, count in status.recordings.items():
            recordings.add_metric([name], count)
        yield from (depth, recordings)
        yield GaugeMetricFamily(
            "voxseek_queue_age_seconds", "Age of the oldest job.", status.queue.oldest_seconds
        )
        yield GaugeMetricFamily("voxseek_voices", "Voices in the archive.", status.voices)
        yield GaugeMetricFamily("voxseek_neural_voices", "Voices with a neural print.", status.neural.voices)
        if webhook := status.webhook:
            yield GaugeMetricFamily("voxseek_webhook_waiting", "Events yet to be accepted.", webhook.waiting)
            yield GaugeMetricFamily(
                "voxseek_webhook_age_seconds", "Age of the oldest.", webhook.oldest_seconds
            )
            yield GaugeMetricFamily("voxseek_webhook_failures", "Failed tries in a row.", webhook.failures)
        last_run = GaugeMetricFamily(
            "voxseek_auto_index_last_run_timestamp_seconds", "When a path's last run ended.", labels=["path"]
        )
        failing = GaugeMetricFamily("voxseek_auto_index_failing", "1 if it had an error.", labels=["path"])
        ran = sorted(
            (one.last_run.timestamp(), one.path, bool(one.error)) for one in status.auto_index if one.last_run
        )
        # A path is listed twice for a while after its schedule was changed.
        for path, (ended, failed) in {path: (ended, failed) for ended, path, failed in ran}.items():
            last_run.add_metric([path], ended)
            failing.add_metric([path], failed)
        yield from (last_run, failing)
        yield CounterMetricFamily(
            "voxseek_indexed_audio_hours", "Hours of audio indexed.", status.audio_hours
        )
