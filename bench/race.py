"""Times engines on the same questions, and stops if their answers differ."""

import math
import random
import statistics
from collections import defaultdict
from typing import Protocol

from floor import Floor
from node import Node
from ours import Clickroll
from workloads import Question, Row, Subject


class Engine(Protocol):
    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, list[Row]]: ...


class Race:
    """Every engine gets the same subjects, and must give the first one's answers."""

    def __init__(
        self, questions: list[Question], subjects: dict[str, list[Subject]], repeats: int = 8
    ) -> None:
        """`repeats` is how often to ask a question that has only one subject."""
        self.questions = questions
        rng = random.Random(1)
        self.subjects = {
            about: rng.choices(s, k=repeats if len(s) == 1 else 41) for about, s in subjects.items()
        }
        self.answers: dict[tuple[str, Subject], list[Row]] = {}
        self.times: dict[str, dict[str, float]] = defaultdict(dict)  # by question and engine, in ms

    def median_ms(
        self, name: str, engine: Engine, question: Question, table: str, best_ms: float = math.inf
    ) -> float:
        """Stops early if even the quickest of three tries takes three times `best_ms`."""
        times = []
        for subject in self.subjects[question.about]:
            seconds, rows = engine.ask(question, subject, table)
            first = self.answers.setdefault((question.name, subject), rows)
            if rows != first or not (rows or subject.campaign):
                raise SystemExit(
                    f"{name} gives another answer, or none, to {question.name} for {subject}"
                )
            times.append(1000 * seconds)
            if len(times) == 3 and min(times) > 3 * best_ms:
                break
        return statistics.median(times[1:])  # the first only warms it

    def time_peer(self, name: str, engine: Engine) -> None:
        for question in self.questions:
            best_ms = math.inf
            for table in question.tables:
                best_ms = min(best_ms, self.median_ms(name, engine, question, table, best_ms))
            self.times[question.name][name] = best_ms

    def time_ours(
        self, name: str, node: Node, only: tuple[str, ...] = (), floor: Floor | None = None
    ) -> None:
        engine = Clickroll(node)
        for question in self.questions:
            if not only or question.name in only:
                engine.exchanges.clear()
                self.times[question.name][name] = self.median_ms(name, engine, question, "")
                if floor:
                    self.times[question.name]["floor"] = floor.median_ms(engine.exchanges)
