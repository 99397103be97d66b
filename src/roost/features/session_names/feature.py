from roost.feature import Feature
from roost.features.session_names.source import SessionNameSource

SESSION_NAMES = Feature(source=lambda services: SessionNameSource(services.log))
