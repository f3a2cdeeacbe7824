// The scripts are joined, in the order of their names, into one module.

// el makes an element. Strings among the children become text, never markup.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

function seconds(ms, digits = 2) {
  return `${(ms / 1000).toFixed(digits)} s`;
}

