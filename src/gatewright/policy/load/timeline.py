"""A load over time, in a bounded number of equal buckets."""

import numpy as np

from gatewright.core.load import Bucket
from gatewright.policy.ledger import Column, known
from gatewright.policy.load.evidence import LoadEvidence
from gatewright.stats.descriptive import mean, percentiles

MAX_BUCKETS = 120
_MIN_BUCKETS = 30
_REQUESTS_PER_BUCKET = 25


def timeline_of(evidence: LoadEvidence, end_s: float) -> list[Bucket]:
    ledger = evidence.overall
    if not ledger.planned:
        return []
    sent, ended = np.array(evidence.sent_s), np.array(evidence.ended_s)
    count = min(max(ledger.planned // _REQUESTS_PER_BUCKET, _MIN_BUCKETS), MAX_BUCKETS)
    edges = np.linspace(0, max(end_s, ended.max(), 0.001), count + 1)
    succeeded = np.array(ledger.column(Column.COMPLETED)) == 1
    successes, failures = (np.histogram(ended[which], edges)[0] for which in (succeeded, ~succeeded))
    order = np.argsort(sent)
    sent_before = np.searchsorted(sent[order], edges[:-1])
    # A bucket in which nothing was sent may still have requests in flight.
    open_at_start = sent_before - np.searchsorted(np.sort(ended), edges[:-1], side="right")
    in_flight, timed_out = np.array(evidence.in_flight), np.array(evidence.timed_out)
    latency, quality = np.array(ledger.column(Column.LATENCY)), np.array(ledger.column(Column.QUALITY))
    return [
        Bucket(
            start_s=round(float(edges[at]), 6),
            end_s=round(float(edges[at + 1]), 6),
            sent=len(rows),
            successes=int(successes[at]),
            failures=int(failures[at]),
            timeouts=int(timed_out[rows].sum()),
            peak_in_flight=max(int(in_flight[rows].max(initial=0)), int(open_at_start[at])),
            latency_ms=percentiles(known(latency[rows].tolist())),
            quality=mean(known(quality[rows].tolist())),
        )
        for at, rows in enumerate(np.split(order, sent_before[1:]))
    ]
