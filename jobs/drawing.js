const [stage, frame, form, list, track, message, zoom, template] = [
  "stage", "frame", "form", "targets", "track", "message", "zoom", "row",
].map((id) => document.getElementById(id));

const targets = []; // each has its box in the frame's pixels, its outline and its row in the list
let dragged = null;

await frame.decode();
const size = [frame.naturalWidth, frame.naturalHeight];
stage.style.setProperty("--aspect", size[0] / size[1]);

/** The corner of a pixel of the frame that is nearest to the pointer. */
function pointAt(event) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * size[axis]));
}

function show() {
  targets.forEach(({ box, outline, row }, id) => {
    ["left", "top", "width", "height"].forEach((side, place) => {
      outline.style[side] = `${(100 * box[place]) / size[place % 2]}%`;
    });
    outline.firstChild.textContent = `${id} ${row.querySelector("input").value}`;
    row.querySelector("b").textContent = id;
    row.querySelector("small").textContent = box.join(",");
  });
  track.disabled = !targets.length;
}

function add(corner) {
  const outline = stage.appendChild(document.createElement("div"));
  outline.className = "box";
  outline.append(document.createElement("span"));
  const row = list.appendChild(template.content.firstElementChild.cloneNode(true));
  const target = { corner, box: [...corner, 0, 0], outline, row };
  row.querySelector("button").onclick = () => remove(target);
  targets.push(target);
  return target;
}

function remove(target) {
  targets.splice(targets.indexOf(target), 1);
  target.outline.remove();
  target.row.remove();
  show();
}

stage.onpointerdown = (event) => {
  if (event.button !== 0 || dragged) return;
  stage.setPointerCapture(event.pointerId);
  dragged = add(pointAt(event));
  show();
};

stage.onpointermove = (event) => {
  if (!dragged) return;
  const [[x0, y0], [x1, y1]] = [dragged.corner, pointAt(event)];
  dragged.box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  show();
};

stage.onpointerup = stage.onpointercancel = () => {
  if (!dragged) return;
  const wasClick = Math.min(dragged.box[2], dragged.box[3]) < 2;
  if (wasClick) remove(dragged);
  else dragged.row.querySelector("input").focus();
  dragged = null;
};

list.oninput = show;
zoom.oninput = () => stage.style.setProperty("--zoom", zoom.value);

form.onsubmit = async (event) => {
  event.preventDefault();
  const answer = targets.map(({ box, row }) => ({ box, label: row.querySelector("input").value }));
  try {
    const reply = await fetch("boxes", { method: "POST", body: JSON.stringify(answer) });
    stage.inert = list.inert = track.disabled = reply.ok;
    message.textContent = reply.ok ? "Tracking. You can close this page." : await reply.text();
  } catch {
    message.textContent = "The command has ended. Run it again, and open its new address.";
  }
};

document.body.dataset.ready = "";
