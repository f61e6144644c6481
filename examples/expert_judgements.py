"""The Asia network in an expert's judgements: query it, meet a conflict, and ask what helps."""

import credalnet as cn
from credalnet.elicitation import check, what_to_ask

asia = cn.example("asia-judgements")
event, evidence = {"lung": "yes"}, {"xray": "yes", "smoke": "yes"}
print(cn.probability(asia, event, evidence), end="\n\n")

second_opinion = [
    "P(lung=yes | smoke=no) is at least 2%",
    "P(lung=yes | smoke=yes) is at least 10 times as likely as P(lung=yes | smoke=no)",
]
print(check(asia, second_opinion, expert="radiologist"), end="\n\n")

print(what_to_ask(asia, event, evidence, top=3))
