"""Where the platforms' own API specs lie. Where there are none, nothing is compared with them."""

import os
from pathlib import Path

SPECS = Path(
    os.environ.get("SUMMONS_SPECS") or Path(__file__).parents[3] / "shared/reference/specs"
)
