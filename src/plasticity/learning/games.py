"""The only way from the store to a learner: training games, as far as `feedback` shows them."""

from dataclasses import dataclass

from plasticity.episodes.task_errors import task_code
from plasticity.learning.contract import Message, TrainingGame
from plasticity.sandbox.layers import folder_within
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import game_id
from plasticity.store.records import Episode, Files, Play, Review, ToolCall, Transcript
from plasticity.tasks.contract import Task

FORFEITS = {
    "calls": "the calls ran out",
    "timeout": "a second tool call timed out",
    "time": "the time ran out",
    "refusal": "the player refused to play",
    "quit": "the player stopped before the end",
}


@dataclass(frozen=True)
class StoredGame:
    """All the records of a game, with some that no learner may see, such as the case's setup."""

    id: str
    episode: Episode
    play: Play
    review: Review
    transcript: Transcript
    attachments: Files

    @property
    def forfeit(self) -> str | None:
        return self.episode.forfeit and FORFEITS[self.episode.forfeit]


def training_games(checkpoint: Checkpoint, t: int) -> list[StoredGame]:
    return [stored_game(checkpoint, t, episode) for episode in checkpoint.episodes("train")]


def stored_game(checkpoint: Checkpoint, t: int, episode: Episode) -> StoredGame:
    assert episode.split == "train"
    return StoredGame(
        game_id(t, episode.index),
        episode,
        checkpoint.play(episode),
        checkpoint.review(episode),
        checkpoint.transcript(episode),
        checkpoint.attachments(episode),
    )


def shown(task: Task, games: list[StoredGame], level: str) -> list[TrainingGame]:
    if level == "none":
        return []
    if level == "outcomes":
        return [TrainingGame(game.id, game.episode.score, game.forfeit) for game in games]
    with task_code():
        return [
            TrainingGame(
                id=game.id,
                score=game.episode.score,
                forfeit=game.forfeit,
                prompt=game.transcript.prompt or game.play.prompt,
                actions=[move.action for move in game.play.moves],
                right_answer=task.right_answer(game.play.case),
                summary=game.episode.summary,
                messages=_messages(game.transcript),
                notes=task.feedback(game.play, game.review, game.attachments),
                tree=folder_within(tree) if (tree := task.source_tree(game.play.case)) else None,
            )
            for game in games
        ]


def call_text(call: ToolCall) -> str:
    given = call.arguments
    text = given if isinstance(given, str) else "\n".join(map(str, given.values()))
    return f"[{call.name}]\n{text}"


def _messages(transcript: Transcript) -> list[Message]:
    messages: list[Message] = []
    told = [transcript.prompt]
    for turn in transcript.turns:
        said = [turn.text, *map(call_text, turn.calls)]
        messages.append({"role": "user", "content": "\n\n".join(filter(None, told))})
        messages.append({"role": "assistant", "content": "\n\n".join(filter(None, said))})
        told = [*(call.result for call in turn.calls), turn.note]
    return messages
