"""Renders Markdown with maths as safe HTML: the author's own HTML is escaped, and no resource is fetched."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererProtocol
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from mdit_py_plugins.dollarmath import dollarmath_plugin

from apter.review.overlap import SENTENCE_END_PATTERN

_BRACKET_MATH = re.compile(r"\\\((?P<inline>.{1,4000}?)\\\)|\\\[(?P<display>.{1,4000}?)\\\]", re.DOTALL)
_FORMULA = re.compile(r"\\\[.+?\\\]|\\\(.+?\\\)|\$\$.+?\$\$|\$\S(?:[^$]*\S)?\$")
_MULTIPLICATION_SIGN = re.compile(r"(?<=[\w)])\*(?=[\w(])")


class PassageMarkup(NamedTuple):
    html: SafeString
    passages: list[str]
    """The plain text of each passage. Its index is the `data-passage` attribute of its element in `html`."""


def _parse_bracket_math(state: StateInline, silent: bool) -> bool:
    r"""Parse `\(...\)` or `\[...\]` at the current position. A markdown-it inline rule."""
    match = _BRACKET_MATH.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        token_type = "math_inline" if match["inline"] else "math_inline_double"
        token = state.push(token_type, "math", 0)
        token.content = match["inline"] or match["display"]
    state.pos = match.end()
    return True


def _parse_multiplication_sign(state: StateInline, silent: bool) -> bool:
    """Keep an asterisk between two operands as text. A markdown-it inline rule.

    Parsed as emphasis, `2*3*4` would be displayed as 234.
    """
    if not _MULTIPLICATION_SIGN.match(state.src, state.pos, state.posMax):
        return False
    if not silent:
        state.pending += "*"
    state.pos += 1
    return True


def _render_math(
    renderer: RendererProtocol, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType
) -> str:
    """Render the formula `tokens[index]` as its escaped source, which a script in the browser then typesets."""
    token = tokens[index]
    is_inline = token.type == "math_inline" or env.get("single_line")
    css_classes = "maths" if is_inline else "maths display"
    return f'<span class="{css_classes}">{escape(token.content)}</span>'


def _build_parser(*disabled_rules: str) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True})
    parser.disable(["image", "reference", "code", "lheading", *disabled_rules])
    parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True)
    parser.inline.ruler.before("escape", "bracket_math", _parse_bracket_math)
    parser.inline.ruler.before("emphasis", "multiplication_sign", _parse_multiplication_sign)
    for token_type in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(token_type, _render_math)
    return parser


_parser = _build_parser()
_parser_without_links = _build_parser("link", "autolink")


def render_markdown(text: str) -> SafeString:
    return mark_safe(_parser.render(text))


def render_inline_markdown(text: str) -> SafeString:
    """Render `text` without paragraphs or other block elements."""
    return mark_safe(_parser.renderInline(text))


def render_link_text(text: str) -> SafeString:
    """Render `text` for use inside a link: with no links of its own, and with all formulas inline."""
    return mark_safe(_parser_without_links.renderInline(text, {"single_line": True}))


def render_excerpt(text: str, length: int) -> SafeString:
    """Render about the first `length` characters of `text` as link text on one line, never ending inside a formula."""
    # The longer prefix allows for collapsed whitespace and for a formula that crosses the limit.
    prefix = " ".join(text[: 4 * length].split())
    end_index = length
    for formula in _FORMULA.finditer(prefix):
        if formula.start() < length < formula.end():
            end_index = formula.end()
            break
    if len(prefix) > end_index:
        prefix = prefix[:end_index].rstrip() + "…"
    return render_link_text(prefix)


def render_markdown_with_passages(text: str) -> PassageMarkup:
    """Render `text` with each passage (a sentence, a display formula or a code block) in a numbered element."""
    passages: list[str] = []

    def wrap_passage(tokens: list[Token]) -> list[Token]:
        tag = "div" if tokens[0].block else "span"
        opening_token = Token("passage_open", tag, 1, attrs={"data-passage": len(passages)})
        passages.append("".join(token.content for token in tokens))
        return [opening_token, *tokens, Token("passage_close", tag, -1)]

    output_tokens = []
    for token in _parser.parse(text):
        if token.children:
            sentences = _split_sentences(token.children)
            token.children = [child for sentence in sentences for child in wrap_passage(sentence)]
        if token.type in ("math_block", "fence"):
            output_tokens += wrap_passage([token])
        else:
            output_tokens.append(token)
    html = _parser.renderer.render(output_tokens, _parser.options, {})
    return PassageMarkup(mark_safe(html), passages)


def _split_sentences(tokens: list[Token]) -> Iterator[list[Token]]:
    """Yield the inline `tokens` grouped by sentence or line. A sentence never ends inside emphasis or a link."""
    sentence: list[Token] = []
    depth = 0
    for token in tokens:
        depth += token.nesting
        start_index = 0
        if token.type == "text" and depth == 0:
            for match in SENTENCE_END_PATTERN.finditer(token.content):
                yield [*sentence, token.copy(content=token.content[start_index : match.end()])]
                sentence = []
                start_index = match.end()
        sentence.append(token.copy(content=token.content[start_index:]) if start_index else token)
        if token.type in ("softbreak", "hardbreak") and depth == 0:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def render_word_diff(old_text: str, new_text: str) -> SafeString:
    """Render the change from `old_text` to `new_text` on one line, with `<del>` and `<ins>` around changed words."""
    old_words = old_text.split()
    new_words = new_text.split()
    parts = []
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_words, new_words).get_opcodes():
        old_html = escape(" ".join(old_words[old_start:old_end]))
        new_html = escape(" ".join(new_words[new_start:new_end]))
        if operation == "equal":
            parts.append(str(new_html))
            continue
        if old_html:
            parts.append(f"<del>{old_html}</del>")
        if new_html:
            parts.append(f"<ins>{new_html}</ins>")
    return mark_safe(" ".join(parts))
