import subprocess
import sys

UNTYPED = """
import importlib, pkgutil, sys
import sqlalchemy as sa
import roost.store

for module in pkgutil.iter_modules(roost.store.__path__, "roost.store."):
    if module.name.endswith("_tables"):
        for name in [name for name in sys.modules if name.endswith(("_tables", "store.schema"))]:
            del sys.modules[name]
        importlib.import_module(module.name)
        for table in sys.modules["roost.store.schema"].metadata.tables.values():
            print(*(column for column in table.c if isinstance(column.type, sa.types.NullType)))
"""


def test_no_columns_type_depends_on_the_order_of_imports():
    """A statement that is built at import would bind its parameter with no type."""
    assert subprocess.check_output([sys.executable, "-c", UNTYPED], text=True).split() == []
