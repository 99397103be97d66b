from roost.feature import Feature
from roost.features.skills.routes import router
from roost.features.skills.source import Skills
from roost.packages.bundle_cache import BundleCache
from roost.tools.documents.reader import Documents

SKILLS = Feature(
    routers=[router],
    source=lambda services: Skills(services.settings, services[BundleCache], services[Documents]),
    audit_actions={
        "create_skill": "skill_published",
        "publish_skill_version": "skill_published",
        "update_skill": "skill_renamed",
    },
)
