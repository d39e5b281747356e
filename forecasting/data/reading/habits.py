"""What a data set's exports have shown of themselves, which the next few days of one may be too short to show."""

from dataclasses import dataclass, field
from typing import Any

MIXED = "mixed"


@dataclass(frozen=True)
class Habits:
    # By the export's headings: its `dayfirst`, `decimal_mark`, `blanks` and time `stamp`, where it has shown them.
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)
    id_columns: list[list[str]] = field(default_factory=list)  # the latest first
    week_ending: bool = False
    kind: str = "sales"
    calendars: dict[str, str] = field(default_factory=dict)  # by ticker
    currencies: dict[str, str] = field(default_factory=dict)  # the same
    of_lines: list[str] = field(default_factory=list)  # the exports that are a till's lines, and not tables of totals

    def spelling(self, export: str) -> dict[str, Any]:
        return {key: value for key, value in self.spellings.get(export, {}).items() if value != MIXED}

    def with_later(self, later: "Habits") -> "Habits":
        """An export that has been spelt both ways must show its spelling anew each time."""
        spellings = dict(self.spellings)
        for export, shown in later.spellings.items():
            known = spellings.get(export, {})
            agreed = {key: value if known.get(key, value) == value else MIXED for key, value in shown.items()}
            spellings[export] = {**known, **agreed}
        id_columns = [*later.id_columns, *(columns for columns in self.id_columns if columns not in later.id_columns)]
        week_ending = self.week_ending or later.week_ending
        of_lines = sorted({*self.of_lines, *later.of_lines})
        calendars, currencies = self.calendars | later.calendars, self.currencies | later.currencies
        return Habits(spellings, id_columns, week_ending, self.kind, calendars, currencies, of_lines)
