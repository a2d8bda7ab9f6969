"""Times engines on the same questions, and stops if their answers differ.

A machine's speed drifts, so the engines take turns at each question. In a turn, an engine is asked
about all the subjects back to back, and its answers are read and compared only afterwards."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Protocol

from workloads import Question, Row, Subject

ROUNDS = 5
LONGEST_TURN_MS = 1000


class Engine(Protocol):
    def tables(self, question: Question) -> tuple[str, ...]:
        """Those that it can answer from. Its fastest counts."""

    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, Any]:
        """Returns the seconds that it took, and the answer in the engine's own form."""

    def rows_of(self, question: Question, answer: Any) -> list[Row]: ...


class Race:
    """Every engine gets the same subjects, and must give the first one's answers."""

    def __init__(
        self, questions: list[Question], subjects: dict[str, list[Subject]], repeats: int = 8
    ) -> None:
        """`repeats` is how often a turn asks a question that has only one subject."""
        self.questions = questions
        rng = random.Random(1)
        self.subjects = {
            about: rng.choices(s, k=repeats if len(s) == 1 else 41) for about, s in subjects.items()
        }
        self.answers: dict[tuple[str, Subject], list[Row]] = {}
        self.times: dict[str, dict[str, float]] = defaultdict(dict)  # by question and engine, in ms

    def turn_ms(self, name: str, engine: Engine, question: Question, table: str) -> float:
        """The median. With only one subject, a slow turn ends early, after three answers."""
        times, answers = [], []
        subjects = self.subjects[question.about]
        may_end_early = len(set(subjects)) == 1
        for subject in subjects:
            seconds, answer = engine.ask(question, subject, table)
            times.append(1000 * seconds)
            answers.append((subject, answer))
            if may_end_early and len(times) >= 3 and sum(times) > LONGEST_TURN_MS:
                break
        for subject, answer in answers:
            rows = engine.rows_of(question, answer)
            first = self.answers.setdefault((question.name, subject), rows)
            if rows != first or not (rows or subject.campaign):
                raise SystemExit(
                    f"{name} gives another answer, or none, to {question.name} for {subject}"
                )
        return statistics.median(times[1:])  # the first only warms it

    def time_question(
        self, question: Question, engines: Mapping[str, Engine], rounds: int = ROUNDS
    ) -> None:
        """Each engine's time is the median of its turns. A table that has twice been three times
        as slow as another gets no more."""
        turns: dict[str, dict[str, list[float]]] = {
            name: {table: [] for table in engine.tables(question)}
            for name, engine in engines.items()
        }
        names = list(engines)
        for number in range(rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                tables = turns[name]
                for table, times in tables.items():
                    best = min(min(others, default=math.inf) for others in tables.values())
                    if len(times) < 2 or min(times) <= 3 * best:
                        times.append(self.turn_ms(name, engines[name], question, table))
        for name, tables in turns.items():
            self.times[question.name][name] = min(map(statistics.median, tables.values()))

    def time(self, engines: Mapping[str, Engine], rounds: int = ROUNDS) -> None:
        for question in self.questions:
            self.time_question(question, engines, rounds)
