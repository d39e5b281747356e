"""A warm night beside a cold one on the same data: whole-process seconds, and WQL on the periods that follow."""

from tempfile import TemporaryDirectory

from holdout import HORIZONS, hold_out, parser
from measuring import night

options = parser(__doc__)
options.add_argument("--panel", choices=HORIZONS, default="m5")
options.add_argument("--nights", type=int, default=3, help="warm ones after the first training")
arguments = options.parse_args()

with TemporaryDirectory() as folder:
    for early in range(arguments.nights, -1, -1):
        print(warm := night(folder, hold_out(arguments.data, arguments.panel, early=early), "kept"), flush=True)
    print(cold := night(folder, hold_out(arguments.data, arguments.panel), "afresh"))
speed, loss = cold["seconds"] / warm["seconds"], warm["wql"] / cold["wql"]
print(f"The last warm night is {speed:.1f}x as fast, with {loss:.4f} times the WQL.")
