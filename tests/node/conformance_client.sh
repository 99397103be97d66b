# The client that the conformance suite starts for each scenario: sh conformance_client.sh DRIVER SERVER
# The driver, tests/support/conformance.py, does the work. A Python for each scenario would be slow.
exec curl --silent --show-error --fail --noproxy '*' "$1" --data-urlencode "url=$2" \
  --data-urlencode "scenario=$MCP_CONFORMANCE_SCENARIO" --data-urlencode "context=$MCP_CONFORMANCE_CONTEXT"
