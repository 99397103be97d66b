from roost.feature import Feature
from roost.tools.builtin.ask_user import AskUserSource

FORMS = Feature(source=lambda _: AskUserSource())
