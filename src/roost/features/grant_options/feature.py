from roost.feature import Feature
from roost.features.grant_options.routes import router

GRANT_OPTIONS = Feature(
    routers=[router],
)
