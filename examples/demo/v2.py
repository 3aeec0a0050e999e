"""The proposed assistant: drops filler, trims endings, mends typos, and weighs rare and title words more."""

import math
import re
from collections import Counter
from difflib import get_close_matches

from help_centre import ARTICLES

FILLER = re.compile(
    r"an?|and|any|are|at|be|but|can|do|does|for|from|get|has|have|how|i|if|in|is|it|me|my|not|of|on|or|our"
    r"|so|that|the|there|this|to|us|was|we|what|when|will|with|you|your"
)
ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")
TITLE_WEIGHT = 2


def terms(text):
    return {ENDING.sub("", word) for word in re.findall(r"\w+", text.lower()) if not FILLER.fullmatch(word)}


INDEX = {
    article: dict.fromkeys(terms(article.body), 1) | dict.fromkeys(terms(article.title), TITLE_WEIGHT)
    for article in ARTICLES
}
ARTICLES_WITH = Counter(term for weights in INDEX.values() for term in weights)


def known_terms(question):
    """The question's terms, each replaced by the closest one that the articles use."""
    closest = (get_close_matches(term, ARTICLES_WITH, n=1, cutoff=0.8) for term in terms(question))
    return {matches[0] for matches in closest if matches}


def relevance(article, asked):
    weights = INDEX[article]
    return math.fsum(weights.get(term, 0) * math.log(len(ARTICLES) / ARTICLES_WITH[term]) for term in asked)


def answer(question):
    asked = known_terms(question)
    return max(ARTICLES, key=lambda article: relevance(article, asked)).body
