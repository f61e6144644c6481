"""A Griffe extension that shows the classes of the API reference as their users meet them."""

import griffe


class AsUsersSeeIt(griffe.Extension):
    def on_class(self, *, cls: griffe.Class, **_) -> None:
        # Users receive results and records, and never call their constructors.
        if "dataclass" in cls.labels and "fit" not in cls.all_members:
            cls.members.pop("__init__", None)
        # An override without a docstring would drop out of the page.
        for name, member in cls.members.items():
            inherited = (base.members[name].docstring for base in cls.mro() if name in base.members)
            member.docstring = member.docstring or next(filter(None, inherited), None)
