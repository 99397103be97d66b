from roost.feature import Feature
from roost.features.forms.ask_user import AskUserSource

FORMS = Feature(source=lambda _: AskUserSource())
