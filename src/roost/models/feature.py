from roost.feature import Feature
from roost.identity.audit_names import named
from roost.models.routes import router
from roost.models.tables import model_providers

MODELS = Feature(
    routers=[router],
    audit_names={"model_provider": named(model_providers, "display_name")},
    audit_actions={
        "download_local_model": "model_provider_created",
        "list_provider_models": "model_provider_read",
    },
)
