// The reader's own sentence

const ownSentence = document.querySelector("#own");
const sentenceBox = document.querySelector("#sentence");
const tokenList = document.querySelector("#tokens");

const POSSESSIVE = /['’]s$/;

// Keep the text's own brackets, and a backslash at its end, from being read as part of a mark.
function escapeMarks(text) {
  return text.replace(/[[\]]/g, "\\$&").replace(/\\$/, "\\ ");
}

// Return the sentence with brackets around the word that starts at `start`.
function markWord(sentence, word, start) {
  const before = sentence.slice(0, start);
  const after = sentence.slice(start + word.length);
  return `${escapeMarks(before)}[${word}]${escapeMarks(after)}`;
}

function lookupButton(sentence, word, start) {
  return newButton(word, ({ target }) => {
    for (const token of tokenList.children) {
      token.ariaPressed = token === target ? "true" : null;
    }
    sessionStorage.chosenWord = [...tokenList.children].indexOf(target);
    const body = { sentence: markWord(sentence, word.replace(POSSESSIVE, ""), start) };
    load(screenPanel, "lookup", currentPlace(), { body });
  });
}

// Repeat the sentence below its box, with each word as a button.
function showTokens() {
  const sentence = sentenceBox.value;
  const most = Number(sentenceBox.dataset.most);
  const isTooLong = sentence.length > most;
  tokenList.classList.toggle("error", isTooLong);
  if (isTooLong) {
    tokenList.textContent = `This has ${sentence.length} characters. Keep at most ${most}.`;
    return;
  }
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  tokenList.replaceChildren();
  for (const { segment, index, isWordLike } of segmenter.segment(sentence)) {
    tokenList.append(isWordLike ? lookupButton(sentence, segment, index) : segment);
  }
}

// It is kept in the tab and not in the address, which people share.
sentenceBox.value = sessionStorage.sentence ?? "";
showTokens();
sentenceBox.addEventListener("input", () => {
  sessionStorage.sentence = sentenceBox.value;
  sessionStorage.removeItem("chosenWord");
  empty(screenPanel);
  showTokens();
});
