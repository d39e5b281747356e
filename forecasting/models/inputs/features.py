"""The inputs of a stretch, gathered from the panel's statistics.

Demand is shown as `asinh((y - level) / spread)`, where the level and spread are trailing means at the
origin. One model then serves slow movers and best sellers alike. An input that is not there is zero.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from forecasting.data.lagged import Stretches
from forecasting.models.inputs.statistics import TINY, Group, Statistics

# A steady series does not follow its kin's swings, however many of its own spreads they would be.
MOST_SPREADS_IN_A_LEVEL = 12


@dataclass(frozen=True)
class Batch:
    """`B` stretches of `S` rows, `O` of which forecast `H` steps."""

    rows: Tensor  # [B, S, F]; the lags and their mask come first
    targets: Tensor  # [B, O, H, G]: what is known of each period ahead
    rough: Tensor  # [B, O, H]: a forecast by rule of thumb, scaled and squashed, for a model to correct
    steps: Tensor  # [B, 1, H], rising
    level: Tensor  # [B, O, 1]
    spread: Tensor  # [B, O, 1]
    demand: Tensor  # [B, O, H], NaN where there is nothing to learn from; never an input
    weight: Tensor  # [B, O, H] in the loss: the spread, so that errors count in the data's own units
    origin_rows: Tensor  # [O] among the S
    unshown: Tensor | None = None  # [B, O, H]: last year's part of `rough`, in spreads, if a model is not shown it

    @property
    def scaled_demand(self) -> Tensor:
        return ((self.demand - self.level) / self.spread).nan_to_num_(0).clamp_(-1e3, 1e3)

    def counted_twice(self, mean: Tensor) -> Tensor | int:
        """`[B, O, H]` spreads: the part of a fall that is in last year's part, and in the model's own `mean` too.

        A model learns the first year's fall from the weeks before it. Added up, the two would run down to zero.
        """
        if self.unshown is None:
            return 0
        return torch.minimum(-self.unshown, unsquash(self.rough) - mean).clamp_(min=0)

    def split(self, size: int) -> list["Batch"]:
        tensors = {name: tensor for name, tensor in vars(self).items() if name != "origin_rows" and tensor is not None}
        starts = range(0, len(self.rows), size)
        return [replace(self, **{name: tensor[at : at + size] for name, tensor in tensors.items()}) for at in starts]


def gather(
    statistics: Statistics, stretches: Stretches, rows: np.ndarray, steps: np.ndarray, end: int, hindsight: bool = False
) -> Batch:
    """Forecasts from the given `rows` for `steps` ahead (`[H]` or `[B, 1, H]`), learning from before `end`.

    With `hindsight`, which is for training only, the tide is shown as it came.
    """
    series, origins, chosen, ahead = (
        torch.as_tensor(values, device=statistics.device)
        for values in (stretches.series[:, None, None], stretches.origins[..., None], rows, steps)
    )
    row_inputs = _row_inputs(_Origins(statistics, series, origins))
    at = _Origins(statistics, series, origins[:, chosen])
    periods = at.origins + ahead
    demand = at.take(statistics.y, periods).masked_fill_((periods >= end) | (at.spread <= TINY), torch.nan)
    (targets, rough, unshown), weight = _target_inputs(at, ahead, hindsight), at.spread * ~demand.isnan()
    ahead = ahead.expand(len(series), 1, -1)
    return Batch(row_inputs, targets, rough, ahead, at.level, at.spread, demand, weight, chosen, unshown)


class _Origins:
    """Looks values up for `[B, S, 1]` origins, and scales them as at those origins."""

    def __init__(self, statistics: Statistics, series: Tensor, origins: Tensor) -> None:
        self.statistics, self.series, self.origins = statistics, series, origins
        # Many tables are read at the same periods. Each entry holds its periods, so that their id stays theirs.
        self._worked_out: dict[object, tuple[Tensor, Tensor]] = {}
        self.level = self.take(statistics.level)
        self.spread = self.take(statistics.spread).clamp_(min=TINY)
        self.height = (self.level / self.spread).clamp_(max=MOST_SPREADS_IN_A_LEVEL)
        self.last_year = self.year_ago(origins)

    def take(self, table: Tensor, periods: Tensor | None = None, kin: Group | None = None) -> Tensor:
        """The table at the origins, or at `periods`, which are held within its ends."""
        places = self._places(self.origins if periods is None else periods, kin, table.shape)
        return table.view(-1).index_select(0, places.view(-1)).view(places.shape)

    def past(self, table: Tensor, periods: Tensor, kin: Group | None = None, reach: int = 0) -> Tensor:
        """As `take`, but NaN unless the period, and `reach` more, are in the origin's past."""
        if (key := (id(periods), reach)) not in self._worked_out:
            unseen = (periods < 0) | (periods >= self.origins - reach)
            self._worked_out[key] = (
                periods,
                torch.zeros(unseen.shape, device=periods.device).masked_fill_(unseen, torch.nan),
            )
        return self.take(table, periods, kin).add_(self._worked_out[key][1])

    def _places(self, periods: Tensor, kin: Group | None, shape: torch.Size) -> Tensor:
        if (key := (id(periods), id(kin), shape)) not in self._worked_out:
            columns = self.series if kin is None else kin.of_series[self.series]
            self._worked_out[key] = periods, torch.add(columns, periods.clamp(0, shape[0] - 1), alpha=shape[1])
        return self._worked_out[key][1]

    def year_ago(self, periods: Tensor) -> Tensor:
        return self.statistics.year_ago.take(periods.clamp(0, len(self.statistics.year_ago) - 1))


def _row_inputs(at: _Origins) -> Tensor:
    stats = at.statistics
    lags = at.past(stats.y, at.origins + torch.arange(-stats.frequency.lags, 0, device=stats.device))
    count = at.take(stats.count)
    level_then = at.past(stats.year.plain, at.last_year) * 0 + at.take(stats.level, at.last_year)
    in_units = [
        *(at.take(mean) - at.level for mean in stats.means),
        *map(at.take, (*stats.misses, stats.year.miss)),
        at.level,
        at.level - level_then,
        at.take(stats.means[0], at.last_year) - level_then,
    ]
    others = [*map(at.take, (*stats.sale_rates, stats.year.sharp_trust, stats.year.smooth_trust))]
    others += [torch.log(at.spread / stats.scaler.typical_level + 1e-3) / 2, torch.log1p(at.take(stats.drought)) / 2]
    others += [torch.rsqrt(count + 1) * 3]
    for kin in stats.kin:
        current = at.take(kin.current, kin=kin).clamp_(min=0.05)
        in_units += [(part / current - 1) * at.height * at.spread for part in (at.take(kin.recent, kin=kin), 1)]
        others += [squash((at.take(kin.level, kin=kin) - at.level) / at.spread) * torch.rsqrt(count)]
    for column in stats.known:
        usual, deviation = at.take(column.usual), at.take(column.deviation)
        shift = (at.take(column.recent) - usual) / (deviation + 0.02)
        others += [squash(torch.cat([usual, shift, deviation, at.take(column.slope) * deviation], dim=-1))]
    inputs = [squash((lags - at.level) / at.spread), lags.isnan(), squash(torch.cat(in_units, dim=-1) / at.spread)]
    return (torch.cat([*inputs, *others], dim=-1) * (count > 0)).nan_to_num_(0, 0, 0)


def _target_inputs(at: _Origins, ahead: Tensor, hindsight: bool) -> tuple[Tensor, Tensor, Tensor | None]:
    stats, periods = at.statistics, at.origins + ahead
    # Each part gives its own inputs, and its share of a rough forecast, all in spreads.
    year = _year_inputs(at, periods)
    parts = [_weekday_inputs(at, ahead), _known_inputs(at, ahead)]
    parts += [_tide_inputs(at, ahead, hindsight), _beyond_tide(at, periods, *year)] if stats.tide else [year]
    rough = sum(share for share, _ in parts) + torch.zeros_like(periods)
    rough = torch.maximum(rough, -at.level / at.spread)
    # With few periods that have a year before them, a model would learn from noise to ignore last year.
    # So it is not shown that part, and cannot undo it.
    shown = parts if stats.scaler.knows_years else parts[:-1]
    inputs = [
        sum(share for share, _ in shown) + torch.zeros_like(rough),
        *(value for _, values in shown for value in values),
    ]
    inputs += [(ahead + 1) / stats.horizon, torch.rsqrt(ahead + 1.0)]
    stacked = squash(torch.stack([value.expand(periods.shape).float() for value in inputs]).nan_to_num_(0, 0, 0))
    calendar = torch.embedding(stats.calendar, periods.clamp(0, len(stats.calendar) - 1))
    unshown = None if stats.scaler.knows_years or stats.tide else year[0].nan_to_num(0)
    return torch.cat([stacked.permute(1, 2, 3, 0), calendar], dim=-1), squash(rough.nan_to_num_(0)), unshown


def _weekday_inputs(at: _Origins, ahead: Tensor) -> tuple[Tensor | int, list[Tensor]]:
    stats, places = at.statistics, at.origins + ahead % 7
    if not stats.weekdays:
        return 0, []
    recent, lasting = (at.take(profile, places) for profile in stats.weekdays)
    theirs = [(at.take(kin.weekday, places, kin) - 1) * at.height for kin in stats.kin]
    # The finest kin stand in while a series has few weeks of its own.
    borrowed = theirs[min(1, len(theirs) - 1)] if theirs else 0
    own_share = 1 - 3 / (at.take(stats.weeks, places) + 3)
    last_week = (at.past(stats.y, places - 7) - at.level) / at.spread
    return own_share * lasting + (1 - own_share) * borrowed, [
        recent * own_share,
        lasting * own_share,
        last_week,
        *theirs,
    ]


def _year_inputs(at: _Origins, periods: Tensor) -> tuple[Tensor, list[Tensor]]:
    """How demand moved from the origin to each period in earlier years: the series' own, and its kin's."""
    stats, year, ago = at.statistics, at.statistics.year, at.year_ago(periods)
    was_there = at.take(stats.count, at.last_year) > 0
    level_then = torch.where(was_there, at.take(stats.level, at.last_year), at.level)
    per_spread = ((at.level + at.spread) / (level_then + at.spread)).clamp_(0.2, 2) / at.spread
    plain, smooth = at.past(year.plain, ago), at.past(year.smooth, ago, reach=year.reach)
    sharp, swing = ((plain - smooth) * per_spread).nan_to_num_(0), ((smooth - level_then) * per_spread).nan_to_num_(0)
    unknown = ago >= at.origins
    earlier = at.take(year.earlier, periods).masked_fill_(unknown, torch.nan)
    trust, sharp_trust = (at.take(table) * ~smooth.isnan() for table in (year.smooth_trust, year.sharp_trust))
    own = sharp_trust * sharp + trust * swing
    inputs = [own, sharp + swing, swing, (plain - at.level) / at.spread, ~plain.isnan()]
    inputs += [(earlier - at.take(year.earlier_level)) * per_spread]
    inputs += [(at.past(year.plain, ago + side) - level_then) * per_spread for side in (-1, 1)]

    theirs = torch.zeros_like(own)
    for kin in stats.kin:
        current = at.take(kin.current, kin=kin)
        then = at.take(kin.earlier_current, kin=kin)
        index = at.take(kin.earlier, periods, kin).masked_fill_(unknown, torch.nan)
        last = at.past(kin.ratio, ago, kin) / at.past(kin.current, at.last_year, kin).clamp_(min=0.05)
        moved = (index / torch.where(then.isnan(), current, then).clamp_(min=0.05) - 1) * at.height
        inputs += [moved, (last - 1) * at.height]
        members = at.take(kin.members, kin=kin)
        theirs += moved.nan_to_num(0) * members / (members + 10) / len(stats.kin)
    return own + 0.9 * (1 - (trust + sharp_trust) / 2).clamp_(min=0) * theirs, inputs


def _tide_inputs(at: _Origins, ahead: Tensor, hindsight: bool) -> tuple[Tensor, list[Tensor]]:
    actual, current, expected = at.statistics.tide
    origins = at.origins.clamp(0, len(current) - 1)
    coming = actual[(origins + ahead).clamp(max=len(actual) - 1)] if hindsight else expected[origins, ahead]
    rise = coming - current[origins]
    lift = rise.expm1() * at.level / at.spread
    return lift, [lift, 3 * rise]


def _beyond_tide(at: _Origins, periods: Tensor, share: Tensor, inputs: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """The yearly inputs, less what the tide did then. A model that is shown them decides how far they repeat."""
    panel = at.statistics.kin[0]
    then = at.past(panel.ratio, at.year_ago(periods), panel) / at.past(panel.current, at.last_year, panel).clamp_(0.05)
    lift = ((then - 1) * at.height).nan_to_num_(0)
    trust = 0 if at.statistics.scaler.knows_years else 0.5
    return trust * (share - lift), [value - lift if value.is_floating_point() else value for value in inputs]


def _known_inputs(at: _Origins, ahead: Tensor) -> tuple[Tensor | float, list[Tensor]]:
    stats, periods = at.statistics, at.origins + ahead
    following = at.origins + (ahead + 1).clamp(max=stats.horizon - 1)
    ago, before = at.year_ago(periods), periods - 1
    inputs, responses = [], []
    for column in stats.known:
        value, usual = at.take(column.values, periods), at.take(column.usual)
        change = value - usual
        responses.append((change * at.take(column.slope)).nan_to_num_(0))
        inputs += [
            value,
            change / (at.take(column.deviation) + 0.02),
            5 * change / ((value + column.offset).abs() + (usual + column.offset).abs() + TINY),
            at.take(column.values, before) - value,
            at.take(column.values, following) - value,
            at.past(column.values, ago) - value,
        ]
    # Columns often move together, so their separate effects overlap.
    return 0.7 * sum(responses), [*inputs, *responses]


def squash(values: Tensor) -> Tensor:
    """asinh, written out because torch's own is not vectorised on the CPU."""
    size = values.abs().clamp_(max=1e3)
    return (size * size).add_(1).sqrt_().add_(size).log_().copysign_(values)


def unsquash(values: Tensor) -> Tensor:
    grown = values.clamp(-8, 8).exp()
    return 0.5 * (grown - grown.reciprocal())
