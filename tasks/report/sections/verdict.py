"""The verdict, the alerts and the headline figures."""

from nightcheck.tasks.report import wording
from nightcheck.tasks.report.source import Source
from nightcheck.tasks.report.summary import Summary


def gather(_source: Source, summary: Summary) -> dict[str, object]:
    verdict, headline = wording.headline(summary)
    return {
        "verdict": verdict,
        "headline": headline,
        "objections": wording.objections(summary),
        "figures": wording.figures(summary),
        "notes": wording.notes(summary),
    }
