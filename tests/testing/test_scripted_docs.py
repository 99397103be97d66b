import re
from pathlib import Path


def test_the_examples_in_the_manual_run():
    page = Path(__file__).parents[2] / "docs" / "guides" / "testing.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
