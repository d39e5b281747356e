"""Noticing that the stock files stood still while time moved on, which would order the same goods twice."""

from dataclasses import replace

from forecasting.problem import Problem
from forecasting.store.records import read_record
from forecasting.store.versions import Versions


def check_stock(published: Versions, problem: Problem, scheduled: bool) -> tuple[Problem, dict[str, str] | None]:
    """The problem, with its orders held back if need be; and the count to keep in run.json for the next night."""
    inventory, clock = problem.inventory, problem.inventory.clock
    earlier = (read_record(published) or {}).get("stock_count")
    if (fingerprint := inventory.fingerprint(problem.panel.ids)) is None:
        return problem, earlier
    count = {"fingerprint": fingerprint, "as_of": str(clock.as_of), "last_sales": str(clock.last_sales)}
    count["seen"] = str(problem.settings.today())
    if not earlier or earlier["fingerprint"] != fingerprint or problem.settings.stock_is_current:
        return problem, count
    if count["as_of"] <= earlier["as_of"]:
        return problem, {**earlier, "as_of": count["as_of"]}
    # By hand and on the same day, a later --as-of on the same sales only corrects the date.
    if count["last_sales"] <= earlier["last_sales"] and count["seen"] == earlier["seen"] and not scheduled:
        return problem, count
    doubt = (
        f"Stock and open orders are unchanged since {earlier['as_of']}, and it is now {clock.as_of}. "
        "Update them, or pass --stock-is-current."
    )
    return replace(problem, inventory=replace(inventory, doubt=doubt)), earlier
