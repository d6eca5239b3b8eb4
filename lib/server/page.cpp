#include "server/page.h"

namespace nmt::server {

const char* const page_html = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Translate</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="page.css">
<script type="module" src="page.js"></script>
<header>
  <h1>Translate</h1>
  <label hidden>API key <input id="key" type="password" autocomplete="off"></label>
  <button id="export" hidden>Export corrections</button>
</header>
<main>
  <section>
    <label>From <select id="source"></select></label>
    <textarea id="text" aria-label="Text to translate" dir="auto" spellcheck="false" autofocus
      placeholder="Type or paste text, or drop a file here"></textarea>
    <label>Or a file <input id="file" type="file"></label>
  </section>
  <section>
    <label>Into <select id="target"></select></label>
    <div id="rows" aria-label="Translation"></div>
    <p id="status" role="status"></p>
  </section>
</main>
<template id="row">
  <div class="row">
    <p class="translation" dir="auto"></p>
    <textarea aria-label="Corrected translation" dir="auto" spellcheck="false" hidden></textarea>
    <ul></ul>
    <div class="tools">
      <span class="origin"></span>
      <button class="correct">Correct</button>
      <button class="save" hidden>Save</button>
      <button class="cancel" hidden>Cancel</button>
    </div>
  </div>
</template>
</html>
)html";

const char* const page_style = R"css(
:root { color-scheme: light dark; --line: #8886; --doubt: #e0900026; --known: #2a9d5c; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 75rem; margin: auto; padding: 1rem; }
header { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin-bottom: 1rem; }
h1 { font-size: 1.4rem; margin: 0 auto 0 0; }
main { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)); }
section { display: flex; flex-direction: column; gap: .6rem; min-width: 0; }
select, button, input, textarea { font: inherit; max-width: 100%; }
textarea, #rows { width: 100%; border: 1px solid var(--line); border-radius: .4rem; }
textarea { padding: .6rem; resize: vertical; }
#text, #rows { min-height: 40vh; }
body.dropping #text { outline: 2px dashed var(--known); }
.row { padding: .6rem; border-bottom: 1px solid var(--line); overflow-wrap: anywhere; }
.row.doubtful { background: var(--doubt); box-shadow: inset 4px 0 #e09000; }
.translation, #status { margin: 0; white-space: pre-wrap; }
.row ul { margin: 0; padding-left: 1.2rem; font-size: .85rem; }
.tools { display: flex; gap: .5rem; align-items: center; font-size: .85rem; }
.origin { margin-right: auto; color: var(--known); }
#status.failed { color: #d33; }
)css";

const char* const page_script = R"js(
const [key, source, target, text, file, rows, status, exporter, template] =
  ['key', 'source', 'target', 'text', 'file', 'rows', 'status', 'export', 'row'].map(id => document.getElementById(id));

function tell(message, failed = false) {
  status.textContent = message;
  status.classList.toggle('failed', failed);
}

// Shows why an action fails.
const guarded = action => (...given) => action(...given).catch(error => {
  if (error.name != 'AbortError') tell(error instanceof TypeError ? 'The server does not answer.' : error.message, true);
});

async function call(path, body, signal) {
  const headers = key.value ? {Authorization: 'Bearer ' + key.value} : {};
  if (body && !(body instanceof FormData)) [body, headers['Content-Type']] = [JSON.stringify(body), 'application/json'];
  const response = await fetch(path, {method: body ? 'POST' : 'GET', headers, body, signal});
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}
const json = async (...given) => (await call(...given)).json();

async function linkTo(path, name) {
  const href = URL.createObjectURL(await (await call(path)).blob());
  return Object.assign(document.createElement('a'), {href, download: name, textContent: 'Save ' + name});
}

const [languages, settings] = await Promise.all([json('languages'), json('frontend/settings')]);

// `original` is the text that a correction is for, with its languages; a file has none.
function addRow(content, {origin, issues}, original) {
  const row = template.content.firstElementChild.cloneNode(true);
  const [shown, editor, list, note, correct, save, cancel] =
    ['p', 'textarea', 'ul', '.origin', '.correct', '.save', '.cancel'].map(part => row.querySelector(part));
  const show = (node, doubts, remark) => {
    shown.replaceChildren(node);
    list.replaceChildren(...doubts.map(doubt => Object.assign(document.createElement('li'), {textContent: doubt.message})));
    row.classList.toggle('doubtful', doubts.length > 0);
    note.textContent = remark;
  };
  const edit = on => {
    shown.hidden = correct.hidden = on;
    editor.hidden = save.hidden = cancel.hidden = !on;
    editor.value = shown.textContent;
    if (on) editor.focus();
  };
  show(content, issues, origin == 'memory' ? 'From the memory' : '');
  row.dataset.original = JSON.stringify(original);
  shown.lang = editor.lang = target.value;
  correct.hidden = !original || !settings.suggestions;
  correct.onclick = () => edit(true);
  cancel.onclick = () => edit(false);
  save.onclick = guarded(async () => {
    await call('suggest', {...original, s: editor.value});
    show(editor.value, [], 'Corrected, and remembered');
    edit(false);
    tell('');
  });
  rows.append(row);
}

// A new task cancels the one before.
let task = new AbortController();
function begin(message) {
  task.abort();
  tell(message);
  return (task = new AbortController()).signal;
}

const translateText = guarded(async () => {
  const lines = text.value.split('\n').filter(line => line.trim());
  const pair = {source: source.value, target: target.value};
  const signal = begin(lines.length ? 'Translating…' : '');
  const answer = lines.length ? await json('translate', {...pair, q: lines, details: true}, signal) : {};
  // A correction that is being typed stays.
  const edited = [...rows.children].filter(row => !row.querySelector('textarea').hidden);
  rows.replaceChildren();
  lines.forEach((q, i) => {
    const kept = edited.findIndex(row => row.dataset.original == JSON.stringify({...pair, q}));
    if (kept < 0) addRow(answer.translatedText[i], answer.details[i], {...pair, q});
    else rows.append(...edited.splice(kept, 1));
  });
  rows.append(...edited);
  tell('');
});

const translateFile = guarded(async chosen => {
  const form = new FormData();
  for (const [name, value] of [['source', source.value], ['target', target.value], ['file', chosen]]) form.append(name, value);
  const answer = await json('translate_file', form, begin(`Translating ${chosen.name}…`));
  const name = chosen.name.replace(/\.pot$/, '.po').replace(/(\.[^.]*)?$/, `.${target.value}$1`);
  const link = await linkTo('download_file/' + answer.translatedFileUrl.split('/').pop(), name);
  rows.replaceChildren();
  addRow(link, answer.details);
  tell('');
});

const optionsOf = list => list.map(language => new Option(language.name, language.code));
function offerTargets() {
  const wanted = target.value || settings.language.target.code;
  const codes = languages.filter(one => ['auto', one.code].includes(source.value)).flatMap(one => one.targets);
  target.replaceChildren(...optionsOf(languages.filter(one => codes.includes(one.code))));
  if (codes.includes(wanted)) target.value = wanted;
}
const sources = languages.filter(one => one.targets.length);
source.append(...sources.length > 1 ? [new Option('Detect the language', 'auto')] : [], ...optionsOf(sources));
offerTargets();
key.parentElement.hidden = !settings.keyRequired;
exporter.hidden = !settings.suggestions;
file.accept = settings.supportedFilesFormat.join();

let pause;
text.oninput = () => { clearTimeout(pause); pause = setTimeout(translateText, 400); };
source.onchange = () => { offerTargets(); translateText(); };
target.onchange = key.onchange = translateText;
file.onchange = () => { if (file.files[0]) translateFile(file.files[0]); file.value = ''; };
exporter.onclick = guarded(async () => (await linkTo('corrections.tmx', 'corrections.tmx')).click());
document.ondragover = document.ondragleave = document.ondrop = event => {
  if (!event.dataTransfer.types.includes('Files')) return;
  event.preventDefault();
  document.body.classList.toggle('dropping', event.type == 'dragover');
  if (event.type == 'drop') translateFile(event.dataTransfer.files[0]);
};
if (text.value) translateText();
)js";

}  // namespace nmt::server
