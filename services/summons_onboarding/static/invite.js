const copy = document.getElementById("copy");

// Browsers offer the clipboard only over HTTPS and on loopback. A tap selects the code anywhere.
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("code").textContent);
    copy.textContent = "Copied";
  });
}
