from roost.feature import Feature
from roost.usage.routes import router

USAGE = Feature(routers=[router])
