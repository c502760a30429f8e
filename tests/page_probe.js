// Added to a copy of a page by tests/cli/html.bats. Replaces it with JSON on how it was laid out.
addEventListener("load", () => {
	const all = (selector, within = document) => [...within.querySelectorAll(selector)];
	const box = (element) => element.getBoundingClientRect();
	const touch = (a, b) =>
		a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
	const inside = (a, b) =>
		a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;

	const misplacedLabels = (svg) =>
		all("text", svg)
			.filter((label, index, labels) =>
				!inside(box(label), box(svg)) ||
				labels.slice(0, index).some((other) => touch(box(label), box(other))))
			.map((label) => label.textContent);

	// The part of the plot's height that a layer fills, at a fraction of its width.
	const layerShare = (layer, along) => {
		const whole = all(".layer", layer.ownerSVGElement).map((other) => other.getBBox());
		const top = Math.min(...whole.map((part) => part.y));
		const bottom = Math.max(...whole.map((part) => part.y + part.height));
		const x = layer.getBBox().x + along * layer.getBBox().width;
		let filled = 0;
		for (let step = 0.5; step < 200; step++)
			filled += layer.isPointInFill(new DOMPoint(x, top + ((bottom - top) * step) / 200));
		return filled / 200;
	};

	const describe = (figure) => ({
		labels: all("text, .legend li", figure).map((label) => label.textContent),
		bars: all(".bars .bar", figure).map((bar) => ({
			name: bar.previousElementSibling.textContent,
			total: bar.nextElementSibling.textContent,
			parts: all("span", bar).map((part) => box(part).width / box(bar).width),
			colours: all("span", bar).map((part) => getComputedStyle(part).backgroundColor),
		})),
		layers: all("path.layer", figure).map((layer) => [0.25, 0.75].map((at) => layerShare(layer, at))),
		heights: all(".cells", figure).map(
			(cells, band) => box(cells).height / box(all(".blank", figure)[band]).height),
		bands: all("polygon.band", figure).filter((band) => box(band).width > 0).length,
	});

	const result = {
		title: document.title,
		summary: document.querySelector(".summary")?.textContent.trim(),
		foreign: all("script, img, link, iframe, object, [src], [onerror]").length - 1,
		brokenLinks: all("a").filter((link) => !document.querySelector(link.getAttribute("href"))).length,
		overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
		misplaced: all("svg").flatMap(misplacedLabels),
		figures: Object.fromEntries(
			all("figure").map((figure, index) =>
				[figure.querySelector("h2, h3, h4")?.textContent ?? index, describe(figure)])),
	};
	document.body.textContent = `\nPROBE ${btoa(unescape(encodeURIComponent(JSON.stringify(result))))}\n`;
});
