from roost.feature import Feature
from roost.features.exports.routes import router

EXPORTS = Feature(
    routers=[router],
    audit_actions={
        "get_model_request": "session_request_read",
    },
)
