"""A server's metrics, as Prometheus reads them."""

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "a-token-for-the-metrics"


def scrape(roost):
    """Each sample's value, by its name and then its labels' values, in the order of the labels' names."""
    answer = roost.as_token(TOKEN).get("/metrics")
    assert answer.status_code == 200, answer.text
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }
