from roost.feature import Feature
from roost.features.downloads.routes import router

DOWNLOADS = Feature(
    routers=[router],
)
