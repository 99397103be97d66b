"""Makes today's OpenAPI document the baseline that later ones must stay compatible with."""

import argparse
import json
import sys
from pathlib import Path

from roost.app import openapi_document

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.api_breaks import BASELINE, baseline_text, breaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allow-breaks", action="store_true", help="even if existing clients would break")
    asked, document = parser.parse_args(), openapi_document()
    if not asked.allow_breaks and (found := breaks(json.loads(BASELINE.read_text()), document)):
        sys.exit("\n".join([*found, "These would break clients. To accept them, add --allow-breaks."]))
    BASELINE.write_text(baseline_text(document))


if __name__ == "__main__":
    main()
