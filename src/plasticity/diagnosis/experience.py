"""What each failure needed, and whether training had shown it. All is read only when asked for."""

from dataclasses import dataclass
from functools import cached_property

from plasticity.analysis.history import LineageHistory
from plasticity.analysis.revealed import feedback_read, revealed, training_reviews
from plasticity.diagnosis.answers import Answers, as_fact, words_of
from plasticity.diagnosis.coverage import cues_of
from plasticity.store.records import Cues, Fact, Grade, Play


@dataclass(frozen=True)
class Need:
    fact: Fact
    shown: bool


@dataclass(frozen=True)
class Experience:
    """What one lineage's training has shown it."""

    history: LineageHistory

    @cached_property
    def cues(self) -> Cues:
        return cues_of(self.history.info)

    def need(self, t: int, play: Play, grade: Grade, kind: str) -> Need | None:
        """None where neither the task nor the run's answers tell what would have prevented it."""
        for fact in grade.lacked:
            if fact.kind == kind:
                return Need(fact, fact.id in self._revealed[t])
        answer = grade.expected
        # A player that wrote the answer knew it, and failed in some other way.
        if not answer or words_of(answer) <= words_of(play.moves[grade.move].action):
            return None
        if clues := self._answers.clues(play.prompt, answer):
            return Need(as_fact(kind, clues, answer), self._answers.shown(clues, answer, t))
        if self._answers.is_new_label(answer, t):
            words = sorted(word for word in words_of(play.prompt) if len(word) > 3)
            return Need(as_fact(kind, words, answer), shown=False)
        return None

    @cached_property
    def rules(self) -> list[Fact]:
        """On a task that knows the truth, the facts that training has run into."""
        rounds = range(len(self.history.summaries)) if self.history.info.known_truth else ()
        grades = (g for t in rounds for r in training_reviews(self.history, t) for g in r.grades)
        return list({fact.id: fact for grade in grades for fact in grade.lacked}.values())

    @cached_property
    def _revealed(self) -> list[frozenset[str]]:
        return list(revealed(self.history))

    @cached_property
    def _answers(self) -> Answers:
        answers = Answers()
        for t in range(len(self.history.summaries)):
            checkpoint, read = self.history.lineage.checkpoint(t), feedback_read(self.history, t)
            for store in checkpoint, *checkpoint.practised():
                for episode in store.episodes():
                    known_from = t + 1 if read and episode.split == "train" else None
                    for grade in store.review(episode).grades:
                        if grade.expected:
                            answers.add(store.play(episode).prompt, grade.expected, known_from)
        return answers
