"""``credalnet info``: what a model file holds."""

from credalnet.cli import options
from credalnet.cli.output import print_results


def info(model: options.Model, as_json: options.Json = False) -> None:
    """List a model's variables, their states and parents, and how wide their sets are."""
    from credalnet.model.overview.summary import summarise

    print_results(summarise(options.load_model(model)), as_json=as_json)
