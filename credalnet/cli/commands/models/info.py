"""``credalnet info``: what a model file holds."""

from credalnet.cli import options
from credalnet.cli.output import print_json


def info(model: options.Model, as_json: options.Json = False) -> None:
    """List a model's variables, their states and parents, and how wide their sets are."""
    from credalnet.model.overview.summary import summarise

    summary = summarise(options.load_model(model))
    if as_json:
        print_json(summary.to_dict())
    else:
        print(summary)
