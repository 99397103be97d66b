import subprocess
import sys

import pytest

UNTYPED = """
import importlib, sys
import sqlalchemy as sa
from roost.db.migrate import table_modules

for module in table_modules():
    for name in [name for name in sys.modules if name.endswith((".tables", "db.schema"))]:
        del sys.modules[name]
    importlib.import_module(module)
    for table in sys.modules["roost.db.schema"].metadata.tables.values():
        print(*(column for column in table.c if isinstance(column.type, sa.types.NullType)))
"""


@pytest.mark.slow
def test_no_columns_type_depends_on_the_order_of_imports():
    """A statement that is built at import would bind its parameter with no type."""
    assert subprocess.check_output([sys.executable, "-c", UNTYPED], text=True).split() == []
