"""Reading rendered pages in tests."""

import html
import re

HIDDEN_ELEMENT = re.compile(r"<(script|style)\b.*?</\1\s*>|<!--.*?-->", re.DOTALL)
INLINE_TAG = re.compile(r"""</?(?:a|b|code|del|em|i|ins|kbd|mark|small|span|strong)\b(?:"[^"]*"|'[^']*'|[^"'>])*>""")
TAG = re.compile(r"""<(?:"[^"]*"|'[^']*'|[^"'>])*>""")


def get_page_text(response):
    """Return the text of the HTML `response`: without tags or scripts, unescaped, and with whitespace collapsed.

    An inline tag such as `<b>` is removed, and any other tag is replaced by a space.
    """
    markup = HIDDEN_ELEMENT.sub(" ", response.text)
    markup = INLINE_TAG.sub("", markup)
    text = html.unescape(TAG.sub(" ", markup))
    return " ".join(text.split())
