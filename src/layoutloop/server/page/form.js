// The form: pictures, copy and sizes, and the brief that they make.

const SIZES = [
  ["Square", 1080, 1080],
  ["Portrait", 1080, 1350],
  ["Story", 1080, 1920],
  ["Link", 1200, 628],
  ["Rectangle", 300, 250],
  ["Leaderboard", 728, 90],
  ["Tower", 160, 600],
];
const COPY = ["headline", "subline", "price", "button", "small_print"];
const MAY_GIVE_WAY = ["subline", "small_print"];
const [LEAST_SIDE, MOST_SIDE] = [16, 8192];
// A larger picture is scaled down here, since it travels with every request.
const MOST_PIXELS = { photo: 8e6, logo: 2e6 };
const MOST_BYTES = 4e6;

const form = document.querySelector("#brief");
const error = document.querySelector("#form-error");
// Each is a promise of a data URI, so that a quick click on the button waits for it.
const pictures = { photo: null, logo: null };
let photoPixels; // 0 for a drawing, and for a format that the browser cannot show
let info;

export function setUpForm(given, onSubmit) {
  info = given;
  const domains = Object.keys(info.domains).filter((name) => info.domains[name].headline && name !== "document");
  form.elements.domain.append(...(domains.length ? domains : Object.keys(info.domains)).map((name) => new Option(name)));
  if (domains.includes("poster")) form.elements.domain.value = "poster";
  document.querySelector("#domain").hidden = domains.length < 2;
  form.elements.domain.addEventListener("change", showWhatTheDomainHas);
  setUpPicture("photo", "Drop a picture here, or choose one");
  setUpPicture("logo", info.has_logo ? "The brand's logo, or another" : "Logo");
  showWhatTheDomainHas();
  SIZES.forEach((size, place) => addSize(size, place === 0));

  document.querySelector("#add-size").addEventListener("click", addOwnSize);
  document.querySelector("#own-size").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addOwnSize();
  });
  // A picture that misses its target would otherwise replace the page.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    choose(event.target.closest?.("#logo") ? "logo" : "photo", event.dataTransfer.files[0]);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (document.querySelector("#own-size").value.trim() && !addOwnSize()) return;
    const sizes = [...form.querySelectorAll("#sizes :checked")].map((input) => JSON.parse(input.value));
    error.textContent = !form.elements.headline.value.trim() ? "Type a headline." : !sizes.length ? "Choose a size." : "";
    if (!error.textContent) onSubmit(await brief(), sizes, photoPixels);
  });
}

function classes() {
  return info.domains[form.elements.domain.value];
}

function showWhatTheDomainHas() {
  document.querySelector("#logo").hidden = !classes().logo;
  document.querySelector("#cutout").hidden = !(pictures.photo && classes().picture);
}

// Without the canvas's size. An element's id is its name in the page, in faults and in the files' layers.
async function brief() {
  const [photo, logo] = await Promise.all([pictures.photo, pictures.logo]);
  const isCutout = photo && classes().picture && form.elements.cutout.checked;
  const elements = COPY.filter((role) => form.elements[role].value.trim()).map((role) => ({
    id: role.replace("_", " "),
    label: classes()[role] ?? "text",
    role,
    text: form.elements[role].value.trim(),
    optional: MAY_GIVE_WAY.includes(role),
  }));
  if (classes().logo && (logo || info.has_logo)) elements.push({ id: "logo", label: classes().logo, image: logo });
  if (isCutout) elements.push({ id: "product", label: classes().picture, image: photo });
  return { id: "poster", domain: form.elements.domain.value, canvas: { image: isCutout ? null : photo }, elements };
}

function addSize([name, width, height], isChosen) {
  const same = [...form.querySelectorAll("#sizes label input")].find((input) => input.value.endsWith(`,${width},${height}]`));
  if (same) {
    same.checked = true;
    return;
  }
  const [label, input, sides] = ["label", "input", "small"].map((tag) => document.createElement(tag));
  Object.assign(input, { type: "checkbox", value: JSON.stringify([name, width, height]), checked: isChosen });
  sides.textContent = `${width} × ${height}`;
  label.append(input, name, sides);
  document.querySelector(".own-size").before(label);
}

function addOwnSize() {
  const input = document.querySelector("#own-size");
  const sides = input.value.match(/^\s*(\d+)\s*[x×*]\s*(\d+)\s*(?:px)?\s*$/i)?.slice(1).map(Number);
  const isSound = sides?.every((side) => side >= LEAST_SIDE && side <= MOST_SIDE);
  error.textContent = isSound ? "" : `Write a size in pixels, as in 970x250, with sides of ${LEAST_SIDE} to ${MOST_SIDE}.`;
  if (isSound) {
    addSize(["Custom", ...sides], true);
    input.value = "";
  }
  return isSound;
}

function setUpPicture(name, prompt) {
  const drop = document.getElementById(name);
  const input = drop.querySelector("input");
  drop.dataset.prompt = prompt;
  input.addEventListener("change", () => {
    if (input.files.length) choose(name, input.files[0]);
    input.value = "";
  });
  drop.querySelector("button").addEventListener("click", () => choose(name, null));
  for (const kind of ["dragenter", "dragleave", "drop"]) {
    drop.addEventListener(kind, () => drop.classList.toggle("over", kind === "dragenter"));
  }
  choose(name, null);
}

function choose(name, file) {
  const drop = document.getElementById(name);
  const [image, words, remove] = ["img", "span", "button"].map((tag) => drop.querySelector(tag));
  const show = (uri, text) => {
    image.hidden = !uri;
    words.hidden = Boolean(uri);
    if (uri) image.src = uri;
    words.textContent = text;
    remove.hidden = !pictures[name];
    showWhatTheDomainHas();
  };
  const reading =
    file &&
    read(file, MOST_PIXELS[name]).then(
      ({ uri, pixels, isCutout }) => {
        if (pictures[name] !== reading) return uri;
        if (name === "photo") {
          form.elements.cutout.checked = isCutout;
          photoPixels = file.type === "image/svg+xml" ? 0 : pixels;
        }
        show(pixels && uri, file.name);
        return uri;
      },
      (failure) => {
        if (pictures[name] === reading) choose(name, null);
        error.textContent = `${file.name}: ${failure.message}`;
        return null;
      },
    );
  pictures[name] = reading;
  error.textContent = "";
  show(null, file ? file.name : drop.dataset.prompt);
}

// The server reads some formats that the browser does not, such as HEIC. Those are sent as they are.
async function read(file, mostPixels) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  const isShown = await image.decode().then(
    () => true,
    () => false,
  );
  const isCutout = isShown && hasTransparency(image);
  const pixels = image.naturalWidth * image.naturalHeight;
  const scale = Math.min(Math.sqrt(mostPixels / pixels), 1);
  let sent = file;
  if (isShown && file.type !== "image/svg+xml" && (scale < 1 || file.size > MOST_BYTES)) {
    const canvas = drawn(image, Math.ceil(scale * image.naturalWidth), Math.ceil(scale * image.naturalHeight));
    sent = await new Promise((resolve) => canvas.toBlob(resolve, isCutout ? "image/webp" : "image/jpeg", 0.92));
  }
  URL.revokeObjectURL(image.src);
  if (sent.size > info.body_bytes / 2) throw new Error("it is too large. Save it as a smaller JPEG.");
  return { uri: await dataUri(sent), pixels, isCutout };
}

function drawn(image, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  return canvas;
}

function hasTransparency(image) {
  const { data } = drawn(image, 32, 32).getContext("2d").getImageData(0, 0, 32, 32);
  return data.some((level, place) => place % 4 === 3 && level < 128);
}

function dataUri(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("it cannot be read."));
    reader.readAsDataURL(blob);
  });
}
