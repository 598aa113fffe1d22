// Sphinx's search, taught American spellings, and made to open a page at the words that were sought.
"use strict";

const inBritish = (query) => query.replace(/[a-z]+/gi, (word) => BRITISH.get(word.toLowerCase()) ?? word);

// The share of a name's words that were sought, or 0 if it lacks any. Sphinx finds only nearly whole names.
function shareSought(name, stems, words) {
  // The stemmer alone would take "optimiser" for "optimal".
  if (![...words].every((word) => name.includes(word.slice(0, Math.max(3, word.length - 3))))) return 0;
  const stemmer = new Stemmer();
  const own = splitQuery(name).map((word) => stemmer.stemWord(word));
  return [...stems].every((stem) => own.includes(stem)) ? stems.size / own.length : 0;
}

// The places that explain or define a term whose name has all these stems.
function termsWith(stems, words) {
  const { indexentries, docnames, titles, filenames } = Search._index;
  return Object.entries(indexentries).flatMap(([name, places]) => {
    const share = shareSought(name, stems, words);
    const score = Scorer.title + 80 * share;
    return places
      .filter(([, , isMain]) => share && isMain)
      .map(([page, id]) => [docnames[page], titles[page], `#${id}`, null, score, filenames[page], "index"]);
  });
}

// The sections whose headings have all these stems. They come just before pages with only one word in a heading.
function sectionsWith(stems, words) {
  const { alltitles, docnames, titles, filenames } = Search._index;
  return Object.entries(alltitles).flatMap(([heading, places]) => {
    const share = shareSought(heading.toLowerCase(), stems, words);
    const score = Scorer.title + share;
    return places
      .filter(([, id]) => share && id)
      .map(([page, id]) => [docnames[page], `${titles[page]} > ${heading}`, `#${id}`, null, score, filenames[page], "title"]);
  });
}

// Keep the best result for each place, and a whole page only if no better result is inside it.
function withoutRepeats(bestFirst) {
  const byPlace = new Map();
  for (const result of bestFirst) {
    const [page, , anchor] = result;
    const isCovered = !anchor && [...byPlace.values()].some(([other]) => other === page);
    if (!isCovered && !byPlace.has(page + anchor)) byPlace.set(page + anchor, result);
  }
  return [...byPlace.values()];
}

// Code and the titles of papers keep their American spellings, so both are sought. Sphinx wants the best result last.
function extendSearch() {
  const textOf = Search.htmlToText;
  Search.htmlToText = (...page) => textOf(...page).replace(/\\\(.*?\\\)|\\\[.*?\\\]/gs, "…"); // no TeX in excerpts
  const sphinxSearch = Search._performSearch;
  Search._performSearch = (query, stems, excluded, words) => {
    const results = [];
    for (const spelling of new Set([query, inBritish(query)])) {
      const parsed = Search._parseQuery(spelling);
      const [, ownStems, , ownWords] = parsed;
      results.push(...sphinxSearch(...parsed), ...termsWith(ownStems, ownWords), ...sectionsWith(ownStems, ownWords));
      ownStems.forEach((stem) => stems.add(stem));
      ownWords.forEach((word) => words.add(word));
    }
    passOnWords([...words]);
    return withoutRepeats(results.sort(_orderResultsByScoreThenName).reverse()).reverse();
  };
}

// The words travel in each result's address, so that a second tab gets them too.
function passOnWords(words) {
  new MutationObserver(() => {
    for (const link of Search.output.querySelectorAll("li > a")) {
      link.search = new URLSearchParams({ find: words.join(" ") });
    }
  }).observe(Search.output, { childList: true });
}

// Mark the words. With no place to go to, go to the paragraph that has the most of them, or else to the code.
function showWords(words) {
  const article = document.querySelector(".bd-article");
  const stemmer = new Stemmer();
  for (const word of words) {
    const isThere = article.textContent.toLowerCase().includes(word);
    _highlightText(article, isThere ? word : stemmer.stemWord(word), "highlighted");
  }
  if (location.hash) return;
  const marksIn = (block) => [...block.querySelectorAll(".highlighted")];
  const score = (block) =>
    new Set(marksIn(block).map((mark) => mark.textContent.toLowerCase())).size - (block.matches("pre") ? 0.5 : 0);
  const blocks = [...article.querySelectorAll("h1, h2, h3, p, dt, td, details, pre")];
  const best = blocks.reduce((best, block) => (!block.matches(":has(p, pre)") && score(block) > score(best) ? block : best));
  const [mark] = marksIn(best);
  mark?.closest("details")?.setAttribute("open", "");
  return mark;
}

if (typeof Search !== "undefined") extendSearch();
