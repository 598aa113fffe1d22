// Sphinx's search, taught American spellings, and made to open a page at the words that were sought.
"use strict";

// What is added to the score of a page with a sought word in a heading. Sphinx puts a term's exact name above all these.
const BONUS = {
  phraseInPageTitle: 81,
  term: 80, // times the share of its words that were sought
  functionOrClass: 70,
  section: 1, // times the share, too
  termInsideQuery: 0.01,
};

const inBritish = (query) => query.replace(/[a-z]+/gi, (word) => BRITISH.get(word.toLowerCase()) ?? word);

// The share of a name's words that were sought, or 0 if it lacks any. Sphinx finds only nearly whole names.
function shareSought(name, stems, words) {
  // The stemmer alone would take "optimiser" for "optimal".
  if (![...words].every((word) => name.includes(word.slice(0, Math.max(3, word.length - 3))))) return 0;
  const stemmer = new Stemmer();
  const own = splitQuery(name).map((word) => stemmer.stemWord(word));
  return [...stems].every((stem) => own.includes(stem)) ? stems.size / own.length : 0;
}

// Whether a text has a phrase of several words. Small words count here, such as "off" and "own", which Sphinx drops.
function isInside(phrase, text) {
  const spaced = (words) => ` ${splitQuery(words.toLowerCase()).join(" ")} `;
  return splitQuery(phrase).length > 1 && spaced(text).includes(spaced(phrase));
}

// The places that explain or define a term whose name has all these stems, or is inside the query.
function termsWith(stems, words, query) {
  const { indexentries, docnames, titles, filenames } = Search._index;
  return Object.entries(indexentries).flatMap(([name, places]) => {
    const share = shareSought(name, stems, words);
    if (!share && !isInside(name, query)) return [];
    const score = Scorer.title + (share ? BONUS.term * share : BONUS.termInsideQuery);
    return places
      .filter(([, , isMain]) => isMain)
      .map(([page, id]) => [docnames[page], titles[page], `#${id}`, null, score, filenames[page], "index"]);
  });
}

// The sections and pages whose headings have all these stems.
function sectionsWith(stems, words, query) {
  const { alltitles, docnames, titles, filenames } = Search._index;
  return Object.entries(alltitles).flatMap(([heading, places]) => {
    const share = shareSought(heading.toLowerCase(), stems, words);
    if (!share) return [];
    return places.map(([page, id]) => {
      const [title, anchor] = id ? [`${titles[page]} > ${heading}`, `#${id}`] : [heading, ""];
      const score = Scorer.title + (!id && isInside(query, heading) ? BONUS.phraseInPageTitle : BONUS.section * share);
      return [docnames[page], title, anchor, null, score, filenames[page], "title"];
    });
  });
}

// Raise a function or class that has the very name that was sought.
function promoteExactName(result, query) {
  const [, name, , kind] = result;
  const isExact = name.endsWith(`.${query.trim()}`) && /^Python (function|class)/.test(kind);
  return isExact ? result.with(4, Scorer.title + BONUS.functionOrClass) : result;
}

// The words for an excerpt: those of the place or else the article, with no menus, imports or TeX.
function textOf(html, anchor) {
  const page = new DOMParser().parseFromString(html, "text/html");
  page.querySelectorAll(".headerlink, .tag_imports, .run-it, script, style").forEach((part) => part.remove());
  const place = page.getElementById(anchor.slice(1)) ?? page.querySelector(".bd-article");
  return place.textContent.replace(/\\\(.*?\\\)|\\\[.*?\\\]/gs, "…");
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
  Search.htmlToText = textOf;
  const sphinxSearch = Search._performSearch;
  Search._performSearch = (query, stems, excluded, words) => {
    const results = [];
    for (const spelling of new Set([query, inBritish(query)])) {
      const parsed = Search._parseQuery(spelling);
      const [, ownStems, , ownWords] = parsed;
      results.push(...sphinxSearch(...parsed).map((result) => promoteExactName(result, query)));
      results.push(...termsWith(ownStems, ownWords, spelling), ...sectionsWith(ownStems, ownWords, spelling));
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
