"""The settings that say on which terms to order. They stay light to import: `--help` reads them."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from forecasting.data.sources.address import Address

DURATION = re.compile(r"(\d{1,5})([dw]?)")
SHORTEST = {"lead_time": 0, "review_period": 1, "shelf_life": 1}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
ALL_SUPPLIERS = "*"

Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


class TermSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    lead_time: int | str | None = Field(
        None,
        description="From order to shelf, in periods or as 14d or 2w. Default: 7 days, 2 weeks or 1 month.",
    )
    review_period: int | str | None = Field(
        None, description="Between orders, in periods or as 14d or 2w. Default: 7 days, 1 week or 1 month."
    )
    holding_cost: Amount | None = Field(
        None,
        description="Per unit left at a period's end. Default: the holding rate on the unit cost.",
    )
    holding_rate: float | None = Field(
        None, gt=0, le=5, description="What a year on the shelf costs, as a share of the unit cost. Default: 0.25."
    )
    stockout_cost: Amount | None = Field(
        None,
        description="Per unit of demand not served; with backorders, per unit and period owed. Default: the price less "
        "the unit cost.",
    )
    unit_cost: Amount | None = Field(None, description="The price paid per unit. Default: half the selling price.")
    price: Amount | None = Field(None, description="The selling price per unit. Default: twice the unit cost.")
    fill_rate: float | None = Field(
        None, gt=0, lt=1, description="The share of demand to serve from stock, such as 0.95. Needs no stock-out cost."
    )
    backorders: bool | None = Field(None, description="Whether unserved customers wait. Default: their sales are lost.")
    moq: Amount | None = Field(None, description="The smallest quantity of an item that can be ordered.")
    pack_size: float | None = Field(None, gt=0, le=1e12, description="Orders are whole multiples of this.")
    min_stock: Amount | None = Field(None, description="Units to keep on display until the next order arrives.")
    shelf_life: int | str | None = Field(
        None, description="How long a unit can be sold once it arrives, in periods or as 14d or 2w."
    )
    waste_cost: Amount | None = Field(
        None,
        description="Per unit that expires. Default: the unit cost.",
    )
    items: Address | None = Field(
        None,
        repr=False,
        description="A file of items and any of on_hand, supplier, active and the terms above, per "
        "item. Other columns, such as category or store, are attributes.",
    )

    @field_validator("holding_rate", "fill_rate", mode="before")
    @classmethod
    def _percentage(cls, share: Any) -> Any:
        return float(share[:-1]) / 100 if isinstance(share, str) and share.endswith("%") else share

    @field_validator(*SHORTEST, mode="before")
    @classmethod
    def _duration(cls, value: Any, info: Any) -> int | str | None:
        if value is None:
            return None
        least = SHORTEST[info.field_name]
        match = DURATION.fullmatch(str(value).strip().lower())
        if not match or int(match[1]) < least:
            raise ValueError(f"give a whole number of periods from {least} up, or a time such as 14d or 2w")
        return match[0] if match[2] else int(match[1])


def order_weekdays(order_days: str | dict[str, str]) -> dict[str, set[int]]:
    """Weekday numbers by supplier, from `mon,thu`, from `Acme=mon-fri; *=tue`, or from a table like it."""
    if isinstance(order_days, str):
        entries = [entry.rpartition("=") for entry in order_days.split(";") if entry.strip()]
        pairs = [(supplier.strip() or ALL_SUPPLIERS, days) for supplier, _, days in entries]
    else:
        pairs = list(order_days.items())
    weekdays: dict[str, set[int]] = {}
    for supplier, days in pairs:
        for span in days.split(","):
            first, last = _weekday(span.partition("-")[0]), _weekday(span.rpartition("-")[2])
            weekdays.setdefault(supplier, set()).update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return weekdays


def _weekday(text: str) -> int:
    text = text.strip().lower()
    for number, name in enumerate(WEEKDAYS):
        if len(text) >= 3 and name.startswith(text):
            return number
    raise ValueError(f"give weekdays as mon,thu, or by supplier as 'Acme=mon-fri; Bolt=tue'; {text!r} is not one")
