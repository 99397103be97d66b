from roost.feature import Feature
from roost.usage.routes import budgets, usage

USAGE = Feature(
    routers=[budgets.router, usage.router],
)
