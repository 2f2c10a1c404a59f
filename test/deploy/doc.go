// Package deploy tests the files in deploy/ with the real helm, kube-apiserver and systemd-analyze.
package deploy
