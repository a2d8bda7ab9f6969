"""Reads that depend on a store's past: of an added dimension, of local days, and dumps."""

import json

from buckets import edges
from model import ADDED, KEY, MEASURES, Refusal, Run, start_of
from server import iso
from workload import STATUS, Question, order, spell

ADDED_VALUES = ["ios", "ios", "iOS", "android", None]


def check_dump(server, model, params, cuts, source, filters=(), measures=MEASURES):
    """Returns what came of it."""
    name = f"run:{source.name}" if isinstance(source, Run) else source
    params = {**params, "source": name, "from": iso(cuts[0]), "to": iso(cuts[-1])}
    reply = server.ask("/v1/dump", params)
    try:
        found = model.dump(cuts, dict(filters), source)
    except Refusal as refusal:
        either = {(409, "not_final"), (410, "expired")} if source == "final" else set()
        assert reply.status != 200, (params, refusal)
        assert reply.error in {refusal.args, *either}, params
        return "dump refused"
    assert reply.status == 200, (params, reply.body)
    *lines, last = reply.body.splitlines()
    rows = [json.loads(line) for line in lines]
    got = {(start_of(r), *map(r.get, KEY)): tuple(r[m] for m in measures) for r in rows}
    want = {key: tuple(n[MEASURES.index(m)] for m in measures) for key, n in found.items()}
    want = {key: n for key, n in want.items() if any(n)}
    assert got == want, (params, got.items() - want.items(), want.items() - got.items())
    assert (last, len(rows)) == (b"", len(got))
    coarse = model.passes_over_a_run(cuts, source) and params.get("grain") != "stored"
    assert not coarse or reply.headers["Clickroll-Warnings"] == "coarse_run", params
    return "dumped"


class HistoryQuestion(Question):
    def ask_for_days(self, tz, begin, end):
        self.tz, self.unit = tz, "day" if self.unit in ("minute", "hour") else self.unit
        days = edges("day", begin, end, tz)
        self.cuts = edges(self.unit, days[0], days[-1], tz)
        self.params.update({"from": iso(days[0]), "to": iso(days[-1]), "tz": tz})

    def use_added_dimension(self):
        if self.route == self.top:
            self.route = self.top_of_added
        else:
            name, values = ADDED + self.rng.choice(["", "!"]), self.rng.sample(ADDED_VALUES, 2)
            self.filters[name], self.params[name] = values, ",".join(map(spell, values))

    def top_of_added(self, model):
        self.path, self.params["by"] = "/v1/top", ADDED
        rows = [{ADDED: key[1], **n} for key, n in self.sums(model, [ADDED]).items() if n["valid"]]
        rows.sort(key=lambda r: (-r["valid"], order(ADDED, r[ADDED])))
        return {"status": STATUS[self.final[0]], "top": rows}

    def check_as_dump(self, server, model):
        """Dumps the question's range, with its source and filters."""
        grain = self.unit if self.unit in ("minute", "hour") else "day"
        tz = self.tz if grain == "day" else "UTC"
        measures = self.rng.choice([MEASURES, MEASURES, MEASURES[2:], MEASURES[:2]])
        begin, end = (start_of({"start": self.params[edge]}) for edge in ("from", "to"))
        cuts = edges(grain, begin, end, tz)
        params = {**self.params, "grain": grain, "tz": tz, "measures": ",".join(measures)}
        return check_dump(server, model, params, cuts, self.source, self.filters, measures)
