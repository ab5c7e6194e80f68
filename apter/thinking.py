"""Separating a response's thinking from its answer. Grading and pages both use `split_thinking`, so they agree."""

import re
from typing import NamedTuple

from apter.text import REASONING_END_PATTERN, REASONING_START_PATTERN

_LEADING_START_TAG_PATTERN = re.compile(rf"\s*(?:{REASONING_START_PATTERN.pattern})")
_CODE_OR_TAG_PATTERN = re.compile(
    r"```(?s:.*?)```|`[^`\n]+`"
    rf"|(?P<start_tag>{REASONING_START_PATTERN.pattern})|(?P<end_tag>{REASONING_END_PATTERN.pattern})"
)
_ENCLOSING_PAIRS = frozenset({'""', "''", "“”", "‘’", "()", "**"})
_WORD_AND_SPACE_PATTERN = re.compile(r"[\w,:] ")
_SENTENCE_CONTINUATION_PATTERN = re.compile(r" [a-z(]|[.,;:?!)]")

# The harmony format of gpt-oss. The chat template usually supplies the first `<|start|>assistant`.
_CHANNEL_START_PATTERN = re.compile(r"\s*(?:<\|start\|>)?(?:assistant)?(?: to=\S+?)?<\|channel\|>")
_FINAL_HEADER_PATTERN = re.compile(r"<\|channel\|>final(?: ?<\|constrain\|>\w+| \w+)?<\|message\|>")
# Some servers omit the header of the final channel.
_HEADERLESS_FINAL_PATTERN = re.compile(r"<\|end\|>(?=\s*[^\s<])")
_CHANNEL_MARKUP_PATTERN = re.compile(
    r"<\|start\|>assistant|<\|channel\|>(?:analysis|commentary)|<\|(?:message|constrain|end|call)\|>"
)
_TRAILING_STOP_TOKEN_PATTERN = re.compile(r"<\|(?:return|end)\|>\Z")

# Decoded without special tokens, the same format reads `analysisThe user asks…assistantfinalThe answer…`.
_BARE_CHANNEL_START_PATTERN = re.compile(r"\s*(?:assistant)?(?:analysis(?!:? [a-z])|commentary(?= to=))")
_BARE_FINAL_HEADER = "assistantfinal"
_BARE_FIRST_WORD_PATTERN = re.compile(r"[A-Z][a-z']*[,:]? (?!=)| to=")


class ResponseParts(NamedTuple):
    thinking: str | None
    """The text that is not graded, without its delimiters. It is None if the response has no thinking block."""
    answer: str

    @property
    def is_thinking_only(self) -> bool:
        """Whether the response has thinking and no answer, because the thinking never ends or nothing follows it."""
        return self.thinking is not None and not self.answer


def split_thinking(text: str) -> ResponseParts:
    """Split the response `text` into its leading thinking and its answer. A `text` without thinking is unchanged.

    Thinking ends at its first delimiter, so a later tag cannot exclude a part of the answer from grading. For the same
    reason, an answer must not be split again.
    """
    if _LEADING_START_TAG_PATTERN.match(text):
        return _split_tagged_blocks(text)
    if _CHANNEL_START_PATTERN.match(text):
        return _split_channels(text)
    return _split_bare_channels(text) or _split_template_block(text) or ResponseParts(None, text)


def _split_tagged_blocks(text: str) -> ResponseParts:
    """Split `text` after the consecutive tagged blocks that it begins with."""
    blocks = []
    position = 0
    while start_tag := _LEADING_START_TAG_PATTERN.match(text, position):
        end_tag = REASONING_END_PATTERN.search(text, start_tag.end())
        block_end = end_tag.start() if end_tag else len(text)
        blocks.append(text[start_tag.end() : block_end])
        position = end_tag.end() if end_tag else len(text)
    return ResponseParts("\n\n".join(blocks).strip(), text[position:].strip())


def _split_template_block(text: str) -> ResponseParts | None:
    """Split `text` at an end tag whose start tag was in the chat template. Return None if it has no such tag."""
    if not REASONING_END_PATTERN.search(text):
        return None
    for match in _CODE_OR_TAG_PATTERN.finditer(text):
        if match["start_tag"]:
            return None
        if match["end_tag"] and not _is_tag_mention(text, match.start(), match.end()):
            return ResponseParts(text[: match.start()].strip(), text[match.end() :].strip())
    return None


def _is_tag_mention(text: str, start: int, end: int) -> bool:
    """Return whether the tag at `text[start:end]` is quoted or in the middle of a sentence."""
    preceding_text = text[max(0, start - 2) : start]
    following_text = text[end : end + 2]
    if preceding_text[-1:] + following_text[:1] in _ENCLOSING_PAIRS:
        return True
    follows_word = _WORD_AND_SPACE_PATTERN.fullmatch(preceding_text)
    return bool(follows_word and _SENTENCE_CONTINUATION_PATTERN.match(following_text))


def _split_channels(text: str) -> ResponseParts:
    """Split the harmony-formatted `text` at its first final channel."""
    header = _FINAL_HEADER_PATTERN.search(text) or _HEADERLESS_FINAL_PATTERN.search(text)
    other_channels = text[: header.start()] if header else text
    final_channel = text[header.end() :] if header else ""
    thinking = _CHANNEL_MARKUP_PATTERN.sub("\n", other_channels).strip()
    answer = _TRAILING_STOP_TOKEN_PATTERN.sub("", final_channel.strip())
    return ResponseParts(thinking, answer.strip())


def _split_bare_channels(text: str) -> ResponseParts | None:
    """Split harmony-formatted `text` whose special tokens were removed. Return None if it has another format."""
    channel_start = _BARE_CHANNEL_START_PATTERN.match(text)
    if not channel_start:
        return None
    thinking, header, answer = text[channel_start.end() :].partition(_BARE_FINAL_HEADER)
    # Without a final channel, the only evidence is a capitalized word that adjoins the channel name, or a recipient.
    if not header and not _BARE_FIRST_WORD_PATTERN.match(thinking):
        return None
    return ResponseParts(thinking.strip(), answer.strip())
